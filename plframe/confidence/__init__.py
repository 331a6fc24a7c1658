"""The fast half: from the views of one fit, and any answers, to each row's confidence."""
