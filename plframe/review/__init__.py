"""Putting rows to a reviewer: the queue, the audit, and the sheets and page to answer in."""
