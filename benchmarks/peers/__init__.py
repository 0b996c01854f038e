"""The peers: Stable-Baselines3, rejax and CMA-ES, in a venv of their own, and real Soar."""
