# More steps and more data: up to 30 minutes on 2 cores.
