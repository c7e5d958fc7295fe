from agents import Agent, Runner
from composio import Composio
from composio_openai_agents import OpenAIAgentsProvider

composio = Composio(provider=OpenAIAgentsProvider(), allow_tracking=False)
# Name a user and a tool of your own Composio project.
tools = composio.tools.get(user_id="default", tools=["SHOP_LOOKUP_ORDER"])
agent = Agent(name="support", model="gpt-4o", tools=tools)
print(Runner.run_sync(agent, "Where is order A-1001?").final_output)
