"""Language models, and the text, arrays and files that they are made of."""
