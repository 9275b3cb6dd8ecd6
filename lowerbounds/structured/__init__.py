"""The bounds C and T* of a structured bandit."""

from ...envs.structured import StructuredBandit
from ..dispatch import program_bound, register

register(StructuredBandit)(program_bound)
