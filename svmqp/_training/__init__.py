"""From a training set to one fitted model: binary problems, batches and calibration."""
