"""The linker: it joins a delta to the advice that an agent already has."""
