"""The paper's logic-to-logic constructions, and exports."""
