"""A language model as the judge of pairs of entries. docs/judge.md describes it."""
