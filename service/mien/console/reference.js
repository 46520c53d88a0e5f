// The API reference at /docs. By default Swagger UI would ask a validator on the internet.

SwaggerUIBundle({
  domNode: document.body.appendChild(document.createElement("main")),
  url: "openapi.json",
  validatorUrl: null,
  deepLinking: true,
});
