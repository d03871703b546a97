// Shows the server's OpenAPI description, with no script from elsewhere.
import { byId, element, fill } from "./dom.js";
import { exampleAnswer, exampleRequest } from "./examples.js";
import { number } from "./wording.js";

const TYPES = { string: "text", integer: "whole number", boolean: "true or false", array: "list" };

const api = await (await fetch("openapi.json")).json();

const resolved = (schema) =>
  (schema.$ref ? api.components.schemas[schema.$ref.split("/").pop()] : schema);

function typeOf(schema) {
  if (schema.anyOf) return schema.anyOf.map(typeOf).filter((type) => type !== "null").join(" or ");
  if (schema.enum) return schema.enum.join(" or ");
  if (schema.contentMediaType || schema.format === "binary") return "file";
  const { type } = resolved(schema);
  const range = "maximum" in schema ? ` from ${number(schema.minimum)} to ${number(schema.maximum)}` : "";
  return (TYPES[type] ?? type) + range;
}

function fieldsOf(schema) {
  const { properties = {}, required = [] } = resolved(schema);
  return Object.entries(properties).map(([name, field]) => (
    { name, schema: field, required: required.includes(name), description: field.description }
  ));
}

function fieldList(fields, isAsked) {
  const need = ({ schema, required }) =>
    (required ? "required" : "default" in schema ? `by default ${JSON.stringify(schema.default)}` : "optional");
  return fields.length && element("dl", {}, fields.toSorted((a, b) => b.required - a.required).map((field) => {
    const item = resolved(field.schema.items ?? {});
    return [
      element("dt", {}, element("code", {}, field.name), " ",
        element("small", {}, typeOf(field.schema), isAsked && `, ${need(field)}`)),
      element("dd", {}, [field.description, item.description].filter(Boolean).join(" "), fieldList(fieldsOf(item), isAsked)),
    ];
  }));
}

const titled = (title, content) => content && [element("h3", {}, title), content];

function section(route) {
  const { name, operationId, description, parameters = [], requestBody, responses } = route;
  const [bodyType, body] = Object.entries(requestBody?.content ?? {})[0] ?? [];
  const [answerType, answer] = Object.entries(responses[200].content)[0];
  const answered = fieldList(fieldsOf(answer.schema ?? {}), false);
  const example = answer.example ?? resolved(answer.schema ?? {}).examples?.[0];
  return element("section", { id: operationId, className: "card" },
    element("h2", {}, element("code", {}, name)),
    element("div", {},
      element("p", {}, description),
      titled("Parameters in the address", fieldList(parameters, true)),
      body && titled(`Body, as ${bodyType}`, fieldList(fieldsOf(body.schema), true)),
      responses[202] && titled("Status 202", element("p", {}, responses[202].description)),
      answered && element("details", {}, element("summary", {}, "The answer's fields"), answered)),
    element("div", {},
      titled("Example request", element("pre", { className: "request" }, exampleRequest(route, body && resolved(body.schema), answerType))),
      titled("Its answer", example
        ? element("pre", { className: "answer" }, exampleAnswer(example))
        : element("p", {}, `A file of the type ${answerType}.`))));
}

const routes = Object.entries(api.paths).flatMap(([path, operations]) =>
  Object.entries(operations).map(([method, operation]) => ({ ...operation, path, name: `${method.toUpperCase()} ${path}` })));

// An empty requirement says that a request may also come with no token.
const isGuarded = routes.some(({ security }) => security?.every((way) => "token" in way));
byId("guarded").textContent = isGuarded ? "This server has one." : "This server has none, and ignores the header.";
fill(byId("contents"), routes.map(({ name, operationId }) => element("a", { href: `#${operationId}` }, name)));
byId("routes").append(...routes.map(section));
byId(location.hash.slice(1))?.scrollIntoView();
