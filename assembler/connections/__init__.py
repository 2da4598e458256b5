"""The pages and API of model connections. They sit above budgets and runs, since testing spends and retrying runs."""
