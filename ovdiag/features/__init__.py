"""One job for each thing that a user can ask for. The front ends only show and save."""
