"""Local levels of hat functions, which add the fine detail that an engine leaves."""
