"""Runs tile IR with NumPy. It reads the text, and knows neither compiler nor generator."""
