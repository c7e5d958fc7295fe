/** Loaded before Belay, so that no patch reaches the client, and the scripted model lies beneath Belay's `fetch`. */
import "./model.mjs";
import "openai";
