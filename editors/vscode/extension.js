// Starts "flate lsp" for the YAML files of the open folder. The server does all the rest.
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const settings = vscode.workspace.getConfiguration("flate");
  const server = { command: settings.get("path"), args: ["lsp", ...settings.get("args")] };
  const documentSelector = [{ scheme: "file", pattern: "**/*.{yaml,yml}" }];
  client = new LanguageClient("flate", server, { documentSelector });
  return client.start();
};

exports.deactivate = () => client?.stop();
