"""What the nodes share: process, parameters, transport and messages."""
