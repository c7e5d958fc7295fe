from belay_guard import guard, session
from smolagents import OpenAIModel, ToolCallingAgent, tool


@tool
@guard
def lookup_order(order_id: str) -> str:
    """Look up an order.

    Args:
        order_id: The order's id.
    """
    print(f"RAN lookup_order {order_id}")
    return f"Order {order_id} has shipped."


@tool
@guard
def refund_order(order_id: str, amount: int) -> str:
    """Refund an order.

    Args:
        order_id: The order's id.
        amount: In dollars.
    """
    print(f"RAN refund_order {order_id}")
    return f"Refunded {amount}."


question = "Refund 500 on order A-1001."
agent = ToolCallingAgent(name="support", model=OpenAIModel("gpt-4o"), tools=[lookup_order, refund_order])
with session("thread-7", user_request=question):
    print(agent.run(question))
