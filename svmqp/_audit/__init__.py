"""How far fitted models are from their optimum: other tools' models, and saved ones."""
