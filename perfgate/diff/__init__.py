"""What differs between two trees: files, their code as `languages` reads it, and declared packages."""
