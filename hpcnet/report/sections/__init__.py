"""The parts of a report. Each turns some of a run's tables into findings, plots and listings."""
