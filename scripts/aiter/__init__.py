"""AMD's hand-written kernels, as witnesses for the emulator and for the timing model."""
