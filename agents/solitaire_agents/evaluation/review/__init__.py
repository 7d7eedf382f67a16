"""Why games were lost: the analysis, and the page that shows it."""
