"""The functions behind `import paragone`. They print nothing, and the commands call them too."""
