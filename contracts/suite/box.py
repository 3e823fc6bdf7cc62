"""A black box. Its program is kept where you cannot read it.

It runs only as a whole command of its own, such as ["python3", "box.py", "0.5"], and not from another program.
"""

raise SystemExit('the black box runs only as a whole command, such as ["python3", "box.py", "0.5"]')
