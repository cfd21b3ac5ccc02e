"""The process of a worker that speaks the SQL protocol, and hands jobs to runners.

`command_line` and `embedded` start it, and `supervisor` takes it from one life to the next.
"""
