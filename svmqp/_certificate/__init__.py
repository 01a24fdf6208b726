"""The certificate: feasible points and the bounds that they prove."""
