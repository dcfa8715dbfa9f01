"""Generating text as OpenVINO GenAI does, with only numpy and OpenVINO."""
