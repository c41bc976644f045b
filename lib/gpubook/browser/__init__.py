"""What runs in the web page's worker, under Pyodide. docs/browser.md describes it."""
