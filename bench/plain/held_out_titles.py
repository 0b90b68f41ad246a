"""The titles of held_out.py's workloads. They are apart so that run.py can be read unspoiled."""

HELD_OUT = {
    "srad": "SRAD's diffusion coefficients (Rodinia)",
    "euler_flux": "Euler fluxes on an unstructured mesh (Rodinia)",
    "sad": "Sums of absolute differences (Parboil)",
    "covariance": "Covariance (PolyBench)",
    "ltimes": "LTIMES (RAJAPerf)",
    "state_equation": "Equation of state (RAJAPerf)",
}
