"""IMED, and the policies that use a set of means: `structured-imed` for any, the others for one each."""
