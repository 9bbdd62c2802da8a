// Written by scripts/aiter-kernels.
fitted.launchMicroseconds = 3.07;
fitted.powerLimit = 0.518;
fitted.narrowEnergy = 1.1;
fitted.vectorEnergy = 0.297;
fitted.nearEnergy = 3.26;
fitted.farEnergy = 41.5;
fitted.memoryEfficiency = 0.6;
fitted.loadedLatency = 1.5;
