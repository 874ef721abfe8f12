# Seconds of effort, for the test suite. The numbers that come out mean nothing.
