"""The side of a worker that runs handlers: in a child process, or in the application that embeds it."""
