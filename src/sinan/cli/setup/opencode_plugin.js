// Written by `sinan setup opencode`, which replaces any edits. Its --undo removes this file.
import { execFile } from "node:child_process"

const [program, ...flags] = COMMAND
const storesConversation = STORES

export const Sinan = async ({ client, directory }) => {
  const hook = (name, sessionID, fields) =>
    new Promise((resolve) => {
      const event = { hook_event_name: name, session_id: sessionID, cwd: directory, ...fields }
      execFile(program, flags, (_error, printed) => resolve(printed))
        .stdin.on("error", () => {})
        .end(JSON.stringify(event))
    })
      .then((printed) => {
        const { systemMessage: message, hookSpecificOutput } = JSON.parse(printed)
        if (message) client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {})
        return hookSpecificOutput?.additionalContext
      })
      .catch(() => undefined)

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      if (!typed.length) return
      const prompt = typed.map((part) => part.text).join("\n")
      const text = await hook("UserPromptSubmit", sessionID, { prompt })
      // Parts are ordered by id. A synthetic one goes to the model, and is not shown as typed.
      const id = `${parts.at(-1).id}sinan`
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },
    "experimental.text.complete": async ({ sessionID }, { text }) => {
      if (storesConversation) await hook("Stop", sessionID, { last_assistant_message: text })
    },
  }
}
