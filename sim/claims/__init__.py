"""Properties of the RTL, each as a circuit whose output a solver shows to be always true."""
