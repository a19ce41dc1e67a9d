"""Things of true size. Each stands on the origin, with its front toward -Y."""
