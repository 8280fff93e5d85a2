"""The step, the energy and the rules of acceptance. Nothing here knows a method or a model."""
