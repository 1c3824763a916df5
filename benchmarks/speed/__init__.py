"""The parts of run.py. A part takes an `Inputs` and yields `Row`s."""
