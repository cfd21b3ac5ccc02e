"""What the supervisor does under one registration: it sends heartbeats, receives, records and reports."""
