"""Random tile programs, and an interpreter to judge what the compiler makes of them."""
