"""The parts of scripts/bench. Only the worker, and what it imports, needs PyTorch."""
