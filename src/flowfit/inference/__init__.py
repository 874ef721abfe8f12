"""From a fit or from images to an answer with its interval, a folder for each answer."""
