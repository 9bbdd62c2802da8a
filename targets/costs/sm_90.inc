// Written by scripts/fit-costs.
