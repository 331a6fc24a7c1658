"""How a row's confidence is made. `steps.py` lists the steps, and is the place to start reading."""
