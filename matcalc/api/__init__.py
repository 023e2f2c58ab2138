"""The public calls, which `matcalc` exports."""
