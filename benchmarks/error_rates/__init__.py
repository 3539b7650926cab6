"""Error rates and power of the default methods: python -m benchmarks.error_rates --help"""
