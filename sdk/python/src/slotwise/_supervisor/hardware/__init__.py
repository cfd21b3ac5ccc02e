"""What the machine has: cpu, memory and GPUs."""
