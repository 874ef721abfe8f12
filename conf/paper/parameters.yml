# The papers' own networks, optimisers, schemes and sizes: hours to days.
