"""Sample tools, and made-up credentials assembled so that no scanner takes them for real."""

OPAQUE = "q7Zr2LmX9vKd4TnB" + "8sWc1YhF6gJp3RuE5aNo"
GITHUB_TOKEN = "gh" + "p_" + OPAQUE


def tool(name, description="Does one small thing.", **members):
    return {"name": name, "description": description, "inputSchema": {"type": "object"}, **members}
