"""The process of a worker that speaks the SQL protocol, and hands jobs to runners."""
