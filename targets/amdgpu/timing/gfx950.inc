// Written by scripts/aiter-kernels.
fitted.launchMicroseconds = 2.62;
fitted.powerLimit = 0.571;
fitted.narrowEnergy = 1.5;
fitted.vectorEnergy = 0.42;
fitted.nearEnergy = 5.52;
fitted.farEnergy = 116;
fitted.memoryEfficiency = 0.8;
fitted.loadedLatency = 1.5;
