from belay_guard import guard, session
from crewai import Agent, Crew, Task
from crewai.tools import tool


@tool
@guard
def lookup_order(order_id: str) -> str:
    """Look up an order."""
    print(f"RAN lookup_order {order_id}")
    return f"Order {order_id} has shipped."


@tool
@guard
def refund_order(order_id: str, amount: int) -> str:
    """Refund an order."""
    print(f"RAN refund_order {order_id}")
    return f"Refunded {amount}."


question = "Refund 500 on order A-1001."
tools = [lookup_order, refund_order]
agent = Agent(role="support", goal="Help customers", backstory="You work for a shop.", llm="gpt-4o", tools=tools)
task = Task(description=question, expected_output="One sentence", agent=agent)
with session("thread-7", user_request=question):
    print(Crew(agents=[agent], tasks=[task]).kickoff())
